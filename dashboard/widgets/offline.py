"""Switches off what Streamlit does beyond this machine and this app, for which it has no setting."""

from streamlit import net_util
from streamlit.web import skills


def keep_streamlit_local() -> None:
    # Before it refuses a connection from another site, Streamlit asks an outside service for this machine's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # It also offers to install add-ons for other programs, in the terminal and on the page, and updates them unasked.
    skills.should_recommend_skills_in_console = lambda: False
    skills.nudge_suppression_reason = lambda app_dir=None: "dismissed"
    skills.update_global_skills = lambda: None
