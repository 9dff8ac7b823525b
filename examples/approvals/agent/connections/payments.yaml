openapi: 3.1.0
info: { title: Payments, version: "1" }
paths:
  /refunds:
    post:
      operationId: refund
      summary: Refund an order
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [order]
              properties:
                order: { type: string }
      responses:
        "200":
          description: The refund.
          content:
            application/json:
              schema:
                type: object
                required: [summary]
                properties:
                  summary: { type: string }
