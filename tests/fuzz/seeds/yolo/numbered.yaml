kpt_shape: [17, 3]
names:
  0: cat # a pet
  1: "hot dog"
val: images/val
