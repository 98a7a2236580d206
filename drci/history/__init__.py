"""What a trunk's history says as a whole: its breaks, its flaky tests and its good commits. Pure."""
