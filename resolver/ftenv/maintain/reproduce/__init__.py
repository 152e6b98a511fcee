"""`ftenv matrix verify`: running both sides of a boundary, which alone earns the label "reproduced"."""
