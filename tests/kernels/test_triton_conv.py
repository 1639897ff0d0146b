"""The real kernel, run by Triton's interpreter."""

from dataclasses import replace

import pytest
import torch
from triton.runtime.interpreter import interpreter_builder

from ratecast_kernels.triton_check import LENGTHS, TOLERANCE, random_problem, relative_error
from ratecast_kernels.triton_conv import gated_conv, gated_conv_kernel, launch_arguments
from ratecast_kernels.triton_plan import CANDIDATES, prepare_filter, tile_for


@pytest.mark.parametrize("length", LENGTHS)
def test_equals_the_direct_convolution(length):
    assert random_problem(length).error() < TOLERANCE


@pytest.mark.parametrize(
    ("length", "filter_length"),
    [(32_768, 32_768), (32_767, 1024), (8193, 2048), (6200, 2049), (300, 1), (300, 1024)],
)
def test_filters_may_be_short_or_as_long_as_the_longest_signal(length, filter_length):
    assert random_problem(length, channels=1, filter_length=filter_length).error() < TOLERANCE


@pytest.mark.parametrize("tile", [tile for tiles in CANDIDATES.values() for tile in tiles], ids=str)
def test_every_tile_is_right_over_several_blocks(tile):
    assert random_problem(2 * tile.block + 5, channels=1).error(tile) < TOLERANCE


@pytest.mark.parametrize(("order", "length"), [(2, 33), (2, 2050), (3, 2050), (4, 33)])
def test_batches_and_higher_orders(order, length):
    assert random_problem(length, batch=2, order=order).error() < TOLERANCE


def test_gated_values_far_beyond_float16_do_not_overflow():
    problem = random_problem(2500)
    problem.streams[1:] *= 10_000  # their product reaches 1e9
    problem.taps.mul_(1e-7)  # so that the answer itself fits
    assert problem.error() < TOLERANCE


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_float32_streams_keep_their_range(size):
    problem = random_problem(600)
    problem.short[..., 3] = 0
    assert replace(problem, streams=problem.streams.float() * size).error() < TOLERANCE


def test_a_signal_and_filter_with_all_their_energy_at_one_frequency_do_not_overflow():
    problem = random_problem(4096, channels=1)
    problem.streams.fill_(1)
    problem.taps.fill_(1)
    problem.short[:] = torch.tensor([1.0, 0, 0, 0])
    assert problem.error() < TOLERANCE


def test_silence_gives_silence():
    problem = random_problem(40, channels=2)
    problem.short[2, 0] = 0  # one channel's signal
    problem.taps[..., 1] = 0  # the other's filter
    assert problem.fused().count_nonzero() == 0


def test_padding_and_neighbours_leave_the_answer_alone():
    padded = random_problem(2100, batch=2, filter_length=1024)
    padded.streams[:, :, 0] *= 8
    alone = replace(padded, streams=padded.streams[:, :, 1:, :200])
    assert relative_error(padded.fused()[:, 1:, :200], alone.fused().double()) < TOLERANCE


def test_offsets_past_32_bits_reach_the_right_sequence(monkeypatch):
    length = 256
    batch = 2**31 // length + 1
    # Only the last program runs, so all but a page of these stays unallocated.
    stream, out = (torch.empty(1, batch, length, dtype=torch.float16) for _ in range(2))
    small = random_problem(length, channels=1)
    small.streams[1:] = stream[:, -1:] = small.streams[0]
    monkeypatch.setattr(interpreter_builder, "grid_idx", (batch - 1, 0, 0))
    monkeypatch.setattr(interpreter_builder, "set_grid_idx", lambda *index: None)

    spectrum = prepare_filter(small.taps[0], length, tile_for(length))
    streams = stream.expand(3, -1, -1, -1)
    gated_conv_kernel[(1,)](**launch_arguments(out, stream, streams, small.short, spectrum, 0))
    assert relative_error(out[:, -1:], small.exact()) < TOLERANCE


def test_refuses_filters_that_do_not_fit_the_streams():
    problem = random_problem(300)
    spectrum = prepare_filter(problem.taps[0], 256, tile_for(256))
    with pytest.raises(ValueError, match="shorter signal"):
        gated_conv(problem.streams, problem.short, [spectrum])
    with pytest.raises(ValueError, match="each filter needs a gate"):
        gated_conv(problem.streams, problem.short, [spectrum, spectrum])
