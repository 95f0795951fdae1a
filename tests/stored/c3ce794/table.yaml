base: quick.yaml
sections:
- title: Own
  rows:
  - name: Quick
    run: quick
