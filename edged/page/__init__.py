"""The station page: a small web server, its answers, and the files that the browser runs."""
