// A file that is dropped outside every drop zone goes to the sidebar's.
if (!window.rarscopeDrops) {
  window.rarscopeDrops = true;
  const isStray = (event) =>
    event.dataTransfer?.types.includes("Files") && !event.target.closest('[data-testid="stFileUploaderDropzone"]');
  const show = (on) => document.body.classList.toggle("rs-dropping", on);
  const listen = (type, listener) => document.addEventListener(type, listener, { capture: true });
  listen("dragover", (event) => {
    show(isStray(event));
    if (isStray(event)) event.preventDefault();
  });
  listen("dragleave", (event) => event.relatedTarget || show(false));
  listen("drop", (event) => {
    show(false);
    if (!isStray(event)) return;
    event.preventDefault();
    const input = document.querySelector('[data-testid="stSidebar"] input[type="file"]');
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
