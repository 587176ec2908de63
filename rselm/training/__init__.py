"""From labels to a model, in memory. ``classes`` and ``values`` each have the same steps:

    open_inputs(scenes, labels) -> Inputs        sample(inputs, pipeline) -> samples
    fit(samples, options) -> Model               validate(samples, options) -> Evaluation

They differ in how labels become samples, and in which samples are held out together. The modules
beside them have what they share.
"""
