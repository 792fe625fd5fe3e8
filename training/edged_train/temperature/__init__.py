"""The 24-hour temperature forecast of Ni and Liang (2018), and its improvements."""
