base: no-base.yaml
sections:
- title: Own
  rows:
  - name: Quick
    run: quick
