from streamlit import net_util
from streamlit.web import skills
from streamlit.web.server.server_util import is_url_from_allowed_origins

from rarscope.dashboard.widgets.internals import keep_streamlit_local


def test_refusing_another_site_looks_up_no_address_and_nothing_is_offered(monkeypatch):
    """Stubs stand in for everything that would reach out, so nothing does even where the test fails."""
    called = []
    prompts = ("should_recommend_skills_in_console", "nudge_suppression_reason", "update_global_skills")
    for module, names in ((net_util, ("get_internal_ip", "get_external_ip")), (skills, prompts)):
        for name in names:
            monkeypatch.setattr(module, name, lambda *_, name=name: called.append(name))

    def start_and_refuse():
        called.clear()
        skills.should_recommend_skills_in_console()
        skills.should_show_skills_nudge()
        skills.update_global_skills()
        assert not is_url_from_allowed_origins("http://elsewhere.invalid")
        return len(called)

    assert start_and_refuse() == 5
    keep_streamlit_local()
    assert start_and_refuse() == 0
