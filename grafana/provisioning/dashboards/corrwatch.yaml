apiVersion: 1
providers:
  - name: corrwatch
    type: file
    folder: corrwatch
    options:
      path: $BOARDS_FOLDER/dashboards
