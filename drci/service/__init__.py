"""`drci serve`: webhooks and a timer put tasks on queues, which any number of workers share."""
