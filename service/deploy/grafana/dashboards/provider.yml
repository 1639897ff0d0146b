apiVersion: 1
providers:
  - name: ratecast
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
