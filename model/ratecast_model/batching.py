"""Encoded documents as the padded tensors that the torch network takes."""

from collections.abc import Sequence

import numpy as np
import torch

from ratecast_data.tokens import Encoded, pad
from ratecast_model.hyena import Hyena, Prediction


def predict(model: Hyena, batch: Sequence[Encoded]) -> Prediction:
    lengths = [len(item.tokens) for item in batch]
    # The CPU's matmul library compiles a kernel for each new shape, so there must be few shapes.
    tokens = pad([item.tokens for item in batch], model.config.padded_length(max(lengths), 4))
    arrays = (tokens, np.array(lengths), np.stack([item.rates for item in batch]))
    device = model.salience.weight.device
    prediction: Prediction = model(*(torch.from_numpy(array).to(device) for array in arrays))
    return prediction
