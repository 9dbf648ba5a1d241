"""Find a bound control in an AppTest. Its key changes whenever the session sets its value."""


def control(app, name):
    return app.get_by_key(app.session_state["widgets"][name].key)


def prefer(app, name, text):
    app.session_state["session"].prefer(name, text)
