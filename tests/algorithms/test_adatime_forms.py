"""The methods that AdaTime implements otherwise than their authors describe."""

import pytest
import torch
import torch.nn.functional as F
from support import N, batch_for, build, fit, gradient, weights


def test_adatimes_dann_reverses_in_full_from_the_first_step():
    usual, adatimes = (build("DANN", reversal=0.7, as_in_adatime=form) for form in (False, True))
    batch = batch_for(usual, progress=0)
    assert not gradient(usual.losses(batch)["domain"], usual.encoder).any()
    logits = adatimes.discriminator(adatimes.embed(batch.windows))[:, 0]
    plain = F.binary_cross_entropy_with_logits(logits, (torch.arange(2 * N) < N).float())
    reversed_pull = gradient(adatimes.losses(batch)["domain"], adatimes.encoder)
    torch.testing.assert_close(reversed_pull, -0.7 * gradient(plain, adatimes.encoder))


def test_adatimes_mmda_takes_the_entropy_of_the_features():
    method = build("MMDA", as_in_adatime=True)
    batch = batch_for(method)
    expected = torch.distributions.Categorical(logits=method.embed(batch.target)).entropy().mean()
    torch.testing.assert_close(method.losses(batch)["entropy"], expected)


@pytest.mark.parametrize("name", ["DANN", "CoDATS", "MMDA", "LMMD"])
def test_adatimes_form_is_another_training_and_is_named_only_where_chosen(name):
    usual, adatimes = build(name), build(name, as_in_adatime=True)
    assert not any(fit(method).error for method in (usual, adatimes))
    assert not weights(usual.encoder).equal(weights(adatimes.encoder))
    assert ["as_in_adatime" in method.settings.model_dump() for method in (usual, adatimes)] == [False, True]
