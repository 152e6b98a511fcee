"""Finding the cause of a failed run from its log. `verdict` weighs what the other modules put forward."""
