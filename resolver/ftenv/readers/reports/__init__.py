"""Reads environments as people paste them: the output of one tool or of several, alone or amid other text.

`read` runs a reader for each format over a `Sheet` of the text's lines. The readers add claims to the sheet, and
`settle` turns those into one `Pasted`.
"""
