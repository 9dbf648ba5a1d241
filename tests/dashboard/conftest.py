from functools import cache

import pytest
from streamlit.components.v2 import manifest_scanner

scan_once = cache(manifest_scanner.scan_component_manifests)


@pytest.fixture(autouse=True)
def installed_components_are_scanned_once(monkeypatch):
    """AppTest reads the metadata of every installed package for each new app, which takes longer than most tests."""
    monkeypatch.setattr(manifest_scanner, "scan_component_manifests", scan_once)
