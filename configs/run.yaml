# tracker run --config configs/run.yaml -o out.mp4
#
# Keys are the names of the long flags, and any setting of the tracker. Flags win over this file.
# Paths start from this file's folder.

video: ../videos/street.mp4
detections: ../videos/street-detections.csv  # Leave out to detect by motion, or name a `detector`.
classes: [person, car]

lost_seconds: 2  # How long a hidden object keeps its id.
offline: true

# In fractions of the frame.
line:
  - gate=0.3,0.3,0.3,1
zone:
  - crossing=0.44,0.47,0.57,0.47,0.58,0.78,0.43,0.78
dwell: 1.5
