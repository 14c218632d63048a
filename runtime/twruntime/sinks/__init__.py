"""Getting alerts to webhooks and Alertmanager, whatever the network does."""
