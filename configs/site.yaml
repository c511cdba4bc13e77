# A site for `tracker watch configs/site.yaml`. Only `cameras` is required; `--check` validates the file.
# Paths start from this file's folder. ${NAME} is replaced by that environment variable.

cameras:
  entrance:
    source: rtsp://viewer:${CAMERA_PASSWORD}@entrance.example:554/stream  # or a camera's number, or a file
    detector: motion        # or objects, MODEL.onnx, hf:OWNER/MODEL, FILE.py:FUNCTION
    # classes: [person]     # with a detector that knows classes
    ignore:                 # drop the boxes that stand here, such as on the camera's clock
      - [0, 0, 0.3, 0.08]
    lines:                  # in fractions of the frame; they can be drawn on the web page
      door: [0.5, 0.1, 0.5, 0.95]   # drawn from top to bottom, "in" is to the right
    rooms:
      shop: [door]          # its occupancy, from the ins and outs
    alarms:
      full: {room: shop, over: 40, seconds: 60}
    # blur: all             # or [person], in every picture
    blur_region:            # such as a neighbour's window
      - [0.85, 0, 1, 0.3]

  yard:
    source: rtsp://viewer:${CAMERA_PASSWORD}@yard.example:554/stream
    detect_every: 2         # detect on every second frame
    timeout: 5              # seconds without a frame until the camera is down
    tracker:                # any setting of the tracker
      lost_seconds: 2
    zones:
      loading bay:
        points: [[0.1, 0.5], [0.6, 0.5], [0.7, 1], [0, 1]]
        dwell: 120          # seconds in the zone until the alarm

store: events.db
stills: true                # keep a JPEG with each event
# clips: [alarm_raised]     # keep some seconds of video round these events
retention:                  # of events, stills and clips; counts are kept for good
  days: 30
  megabytes: 2000

publish:
  jsonl: events.jsonl       # "-" is standard output, the default; null is nowhere
  mqtt:
    url: mqtt://127.0.0.1:1883      # or mqtts://USER:${MQTT_PASSWORD}@broker.example
    topic: tracker
    # home_assistant: true
  # webhook:
  #   url: https://hooks.example/tracker
  #   events: [alarm_raised, camera_down, camera_blind]
  #   headers:
  #     Authorization: Bearer ${WEBHOOK_TOKEN}

web:
  host: 127.0.0.1           # any address but loopback needs a token
  port: 8080
  # token: ${WEB_TOKEN}
  # view_token: ${VIEW_TOKEN}       # for those who may look but not edit
