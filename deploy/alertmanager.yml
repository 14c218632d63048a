route:
  receiver: operators
  routes:
    - matchers: ['source="timeweaver"']
      receiver: predictions
      # Each prediction is a group of its own, so that none waits for another's group_interval.
      group_by: [alertname, entity]
      # The default of 30s comes out of the warning time.
      group_wait: 0s
      # Above the ruleset's monitoring time, so that a prediction pages once.
      repeat_interval: 24h

receivers:
  - name: operators
  - name: predictions
    webhook_configs:
      - url: http://127.0.0.1:5001/page
        # The end of a prediction's window does not mean that anything was mended.
        send_resolved: false
