// Its pin is the fixture of the first format of a document's pin.
#[toolwire::connection(spec = "https://api.example.com/openapi.json", description = "A document with a pin.")]
mod pulled_api {}
