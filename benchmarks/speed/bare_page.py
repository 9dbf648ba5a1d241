"""The least a Streamlit page can do for the same gesture."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

file = st.sidebar.file_uploader("File")
if file is None:
    threshold = st.slider("Threshold", 0.0, 1.0, 0.5)
    x = np.linspace(0, 1, 200)
    figure = go.Figure([go.Scatter(x=x, y=np.sin(x * line + threshold), mode="lines") for line in range(8)])
else:
    rows, edges = np.histogram(pd.read_csv(file)["delta_rar"].dropna(), 65)
    figure = go.Figure(go.Bar(x=edges[:-1], y=rows))
st.html('<p class="rs-answer">Bare</p>')
st.plotly_chart(figure)
