events:
  Paid:
    required: [price]
    properties:
      price: {type: number}
      id: {type: [string, null]}
  Opened:
