nc: 2
names: ['it''s',
  b]
