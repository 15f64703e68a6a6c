"""What the service sends by itself: notifications through Apprise, and results to the output topic."""
