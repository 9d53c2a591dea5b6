# Mails the operators' alerts to Mailpit. Change the server and the address before you rely on it.
global:
  smtp_smarthost: mailpit:1025
  smtp_from: alertmanager@localhost
  smtp_require_tls: false

route:
  receiver: operators
  group_by: [alertname]
  repeat_interval: 24h

receivers:
  - name: operators
    email_configs:
      - to: operators@localhost
        send_resolved: true
