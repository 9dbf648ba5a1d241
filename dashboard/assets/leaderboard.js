// The leaderboard's buttons and menus. It keeps no state: it shows the server's table, and reports what was pressed.

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".rs-leaderboard") ?? parentElement.appendChild(document.createElement("div"));
  const nameOf = (control) => root.names[control.closest("tr").dataset.row];
  const focused = root.contains(document.activeElement) && [nameOf(document.activeElement), document.activeElement.name];
  Object.assign(root, { className: "rs-leaderboard", innerHTML: data.html, names: data.names }); // Jinja has escaped it.
  if (focused) root.querySelector(`[data-row="${data.names.indexOf(focused[0])}"] [name="${focused[1]}"]`)?.focus();
  const report = (control) => setTriggerValue("act", { action: control.name, name: nameOf(control), value: control.value });
  root.onclick = ({ target }) => target.matches("button") && report(target);
  root.onchange = ({ target }) => report(target);
}
