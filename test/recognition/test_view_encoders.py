import numpy as np
from helpers import views

from ortho_recognition.recognition.encoders.view_encoders import BlurredStackEncoder, StackedViewsEncoder


def test_blurred_views_keep_their_content_but_lose_their_hard_rims_and_are_cached_apart():
    plain, soft = (kind("key", lambda images: images, 128) for kind in (StackedViewsEncoder, BlurredStackEncoder))
    sharp, blurred = (encoder.encode(views("mug", 2)).astype(int) for encoder in (plain, soft))
    assert np.allclose(blurred.mean(axis=(2, 3)), sharp.mean(axis=(2, 3)), rtol=0.01)
    assert np.abs(np.diff(blurred)).max() < np.abs(np.diff(sharp)).max() / 3
    assert plain.key != soft.key
