"""The Hugging Face hub, and the cache that its own client keeps."""
