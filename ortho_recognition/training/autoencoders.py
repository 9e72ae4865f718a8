"""The four autoencoders of Iftime's paper, in PyTorch."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ortho_recognition.recognition.encoders.autoencoder import CONV_FILTERS, DENSE_WIDTHS
from ortho_recognition.recognition.model_settings import AutoencoderSettings

ADVERSARIAL_WEIGHT = 4e-3  # beside a mean squared error per pixel


class Autoencoder(nn.Module):
    """Views are (N, 1, size, size) in [0, 1]. The decoder gives logits."""

    def __init__(self, model: str, settings: AutoencoderSettings) -> None:
        super().__init__()
        self.model = model
        build = _dense_halves if model == "dense_ae" else _convolutional_halves
        self.encoder, width, self.decoder = build(settings.view_size, settings.latent_size)
        self.code = nn.Linear(width, settings.latent_size)
        if model == "vae":
            self.log_variance = nn.Linear(width, settings.latent_size)
        if model == "aae":
            layers = (nn.Linear(settings.latent_size, 512), nn.LeakyReLU(0.2), nn.Linear(512, 256), nn.LeakyReLU(0.2))
            self.discriminator = nn.Sequential(*layers, nn.Linear(256, 1))

    def encode(self, views: Tensor) -> Tensor:
        return self.code(self.encoder(views))

    def forward(self, views: Tensor) -> Tensor:
        return torch.sigmoid(self.decoder(self.encode(views)))

    def losses(self, views: Tensor, _labels: Tensor, progress: float) -> dict[str, Tensor]:
        """The terms whose sum is minimised. `progress` runs from 0 to 1 over the training."""
        hidden = self.encoder(views)
        code = self.code(hidden)
        if self.model == "conv_ae":
            return {"reconstruction": functional.binary_cross_entropy_with_logits(self.decoder(code), views)}
        if self.model == "vae":
            log_variance = self.log_variance(hidden)
            logits = self.decoder(code + torch.randn_like(code) * torch.exp(log_variance / 2))
            divergence = (code**2 + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
            # Annealed, so that the code carries the image before the prior can collapse it.
            return {
                "reconstruction": functional.binary_cross_entropy_with_logits(logits, views),
                "kl": min(2 * progress, 1.0) * divergence / views[0].numel(),
            }
        losses = {"reconstruction": functional.mse_loss(torch.sigmoid(self.decoder(code)), views)}
        return losses | self._adversarial_losses(code) if self.model == "aae" else losses

    def _adversarial_losses(self, code: Tensor) -> dict[str, Tensor]:
        """Each side's term reaches only its own weights, so one step trains both."""
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooling = functional.softplus(-torch.func.functional_call(self.discriminator, frozen, code)).mean()
        on_prior, on_codes = self.discriminator(torch.randn_like(code)), self.discriminator(code.detach())
        telling = functional.softplus(-on_prior).mean() + functional.softplus(on_codes).mean()
        return {"encoder": ADVERSARIAL_WEIGHT * fooling, "discriminator": ADVERSARIAL_WEIGHT * telling}


def _dense_halves(size: int, latent: int) -> tuple[nn.Module, int, nn.Module]:
    widths = [size * size, *(factor * latent for factor in DENSE_WIDTHS)]
    down = [part for a, b in pairwise(widths) for part in (nn.Linear(a, b), nn.LeakyReLU())]
    up = [part for a, b in pairwise([latent, *reversed(widths)]) for part in (nn.Linear(a, b), nn.LeakyReLU())]
    return nn.Sequential(nn.Flatten(), *down), widths[-1], nn.Sequential(*up[:-1], nn.Unflatten(1, (1, size, size)))


def _convolutional_halves(size: int, latent: int) -> tuple[nn.Module, int, nn.Module]:
    smallest = (CONV_FILTERS[-1], size // 8, size // 8)
    width = smallest[0] * smallest[1] * smallest[2]
    down = [
        part
        for a, b in pairwise((1, *CONV_FILTERS))
        for part in (nn.Conv2d(a, b, 3, padding=1), nn.MaxPool2d(2), nn.LeakyReLU())
    ]
    up = [
        part
        for a, b in pairwise((CONV_FILTERS[-1], *reversed(CONV_FILTERS)))
        for part in (nn.Conv2d(a, b, 3, padding=1), nn.LeakyReLU(), nn.Upsample(scale_factor=2))
    ]
    # The last upsampling and convolution as one sub-pixel convolution, which does their job at a quarter of the cost.
    last = (nn.Conv2d(CONV_FILTERS[0], 4, 3, padding=1), nn.PixelShuffle(2))
    decoder = nn.Sequential(nn.Linear(latent, width), nn.Unflatten(1, smallest), *up[:-1], *last)
    return nn.Sequential(*down, nn.Flatten()), width, decoder
