"""The wording, the plot and the report, which the screen, the terminal and the exports share."""
