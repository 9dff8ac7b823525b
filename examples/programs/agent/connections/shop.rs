#[toolwire::connection(spec = "shop.yaml", description = "The shop's orders.", to_model_output = ModelOutput::compact())]
mod shop {
    use toolwire::ModelOutput;
}
