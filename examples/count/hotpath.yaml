# The settings of docs/carve-tutorial.md: go run ./examples/count serve -c examples/count/hotpath.yaml
data_dir: ../../data
carve:
  listen: 127.0.0.1:8000
  monolith: http://127.0.0.1:3000
  routes:
    - name: count
      match: POST /Count
      to: /Count
      repeatable: true
      auth_request: none
      shadow: 100
      percent: 0
