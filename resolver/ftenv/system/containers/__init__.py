"""The edge where ftenv talks to Docker: the SDK for images and containers, the CLI for builds."""
