"""Every part of Streamlit and Plotly that the dashboard relies on and that they do not promise to keep.

The Python ones are in this module, and in no other. The others are names in the page:

    Streamlit's `data-testid`    assets/style.css and slider.css, for looks; slider.js and drop.js, to find the main
                                 area, the sidebar and the drop zones
    Plotly's `.nsewdrag`         assets/slider.js, to find a chart's plotting area
    Plotly's `.trace<uid>`       assets/slider.js, to bring a faint line forward

Tests cover each of these, so run them after an upgrade.
"""

from collections.abc import Iterable

from streamlit import net_util
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.web import skills


def keep_streamlit_local() -> None:
    """Switch off what Streamlit does beyond this machine and this app, for which it has no setting."""
    # Before it refuses a connection from another site, Streamlit asks an outside service for this machine's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # It also offers to install add-ons for other programs, in the terminal and on the page, and updates them unasked.
    skills.should_recommend_skills_in_console = lambda: False
    skills.nudge_suppression_reason = lambda app_dir=None: "dismissed"
    skills.update_global_skills = lambda: None


def came_by_history() -> bool:
    """Whether Back or Forward caused this run."""
    context = get_script_run_ctx()
    assert context is not None
    return context.is_history_navigation


def release_uploads(file_ids: Iterable[str]) -> None:
    """Streamlit would keep its copy of each upload until the session ends."""
    context = get_script_run_ctx()
    assert context is not None
    for file_id in file_ids:
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)  # type: ignore[attr-defined]


def run(script: str, flags: Iterable[str]) -> None:
    """Do what `streamlit run` does, in this process, so that the pages share the file that it has read."""
    from streamlit.web import cli

    keep_streamlit_local()
    cli.main(["run", script, *flags], prog_name="streamlit")
