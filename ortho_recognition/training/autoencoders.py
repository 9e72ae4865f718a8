"""The four autoencoders of Iftime's paper, in PyTorch."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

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
        if model in ("vae", "aae"):
            self.log_variance = nn.Linear(width, settings.latent_size)
        if model == "aae":
            self.discriminator = _discriminator(settings.latent_size)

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
        if self.model == "dense_ae":
            return {"reconstruction": functional.mse_loss(torch.sigmoid(self.decoder(code)), views)}
        # Views fill only a few of the code's dimensions. Without noise in the rest, no encoder could match the prior.
        log_variance = self.log_variance(hidden)
        sample = code + torch.randn_like(code) * torch.exp(log_variance / 2)
        # Annealed, so that the code carries the image before the prior can collapse it.
        logits, prior_weight = self.decoder(sample), min(2 * progress, 1.0)
        if self.model == "aae":
            reconstruction = functional.mse_loss(torch.sigmoid(logits), views)
            return {"reconstruction": reconstruction} | self._adversarial_losses(sample, prior_weight)
        divergence = (code**2 + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
        return {
            "reconstruction": functional.binary_cross_entropy_with_logits(logits, views),
            "kl": prior_weight * divergence / views[0].numel(),
        }

    def _adversarial_losses(self, code: Tensor, prior_weight: float) -> dict[str, Tensor]:
        """Each side's term reaches only its own weights, so one step trains both."""
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooling = functional.softplus(-torch.func.functional_call(self.discriminator, frozen, code)).mean()
        on_prior, on_codes = self.discriminator(torch.randn_like(code)), self.discriminator(code.detach())
        telling = functional.softplus(-on_prior).mean() + functional.softplus(on_codes).mean()
        return {"encoder": prior_weight * ADVERSARIAL_WEIGHT * fooling, "discriminator": ADVERSARIAL_WEIGHT * telling}


def _discriminator(latent: int) -> nn.Module:
    """Spectral normalisation bounds its slope. A free one soon wins outright, and its gradient then wrecks the code."""
    first, second, last = (spectral_norm(nn.Linear(a, b)) for a, b in pairwise((latent, 512, 256, 1)))
    return nn.Sequential(first, nn.LeakyReLU(0.2), second, nn.LeakyReLU(0.2), last)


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
