"""The Streamlit controls and elements that pages are made of."""
