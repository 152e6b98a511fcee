"""Talking to Docker: through its SDK for images and containers, and through its command line for builds."""
