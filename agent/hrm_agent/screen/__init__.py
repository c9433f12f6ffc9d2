"""The web server of the procedure screen."""
