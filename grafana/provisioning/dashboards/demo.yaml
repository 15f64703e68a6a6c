apiVersion: 1
providers:
  - name: corrwatch-demo
    type: file
    folder: corrwatch demo
    options:
      path: $BOARDS_FOLDER/demo-dashboards
