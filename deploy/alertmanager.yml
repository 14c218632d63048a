route:
  receiver: operators
  routes:
    - matchers: ['source="timeweaver"']
      receiver: predictions
      # Each prediction is a group of its own, so that none waits for another's group_interval.
      group_by: [alertname, entity]
      # The default of 30s comes out of the warning time.
      group_wait: 0s
      # Only this often is the end of a prediction noticed, and until then the next one does not page.
      group_interval: 1s
      # Set it just above the ruleset's monitoring time: a prediction pages once, and an unbroken run of them again.
      repeat_interval: 24h

receivers:
  - name: operators
  - name: predictions
    webhook_configs:
      - url: http://127.0.0.1:5001/page
        # The end of a prediction's window does not mean that anything was mended.
        send_resolved: false
