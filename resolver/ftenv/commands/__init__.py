"""One function a command, `(request, reporter) -> result`, and the trial that several share."""
