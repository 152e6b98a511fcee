"""The one place that decides what a secret is.

Everything that ftenv prints or writes passes through here, and does so before it is cut or reshaped: half a URL no
longer looks like one. Start with `text.scrub`.
"""
