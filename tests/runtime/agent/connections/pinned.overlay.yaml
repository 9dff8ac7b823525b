overlay: 1.1.0
info: { title: Corrections, version: "1" }
actions:
  - target: $.tools[?@.name == 'shapes.area'].inputSchema['$defs'].Size.properties.width
    update: { minimum: 1 }
