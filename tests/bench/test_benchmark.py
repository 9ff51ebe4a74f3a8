"""The benchmark's logic, and a small run of each kind of case. No test heeds a real time."""

import json
import math
import time
import unittest
from dataclasses import replace
from unittest import mock

import polyop
import torch

from bench import cases, documents, host, layers, networks, pretrained, probes, terminal
from bench.contenders import (
    COPY,
    NCNN,
    ONNX_RUNTIME,
    POLYOP,
    PYTORCH,
    CopyYardstick,
    PolyopContender,
    Prepared,
    TorchContender,
)
from bench.contractions import Convolution, Direction, Gemm, HostConvolution, MatrixVector
from bench.half import HalfNetwork, InHalf
from bench.lineup import Lineup
from bench.lstm import Lstm
from bench.measure import Measurement, Schedule, measure
from bench.onnx_models import MiniLm, PretrainedResNet18
from bench.operation import Draw, Layout, Work
from bench.resnet import ResNetTraining
from bench.results import GroupResult, Results, geometric_mean, hold_against, verdict_on
from bench.streams import Forward
from bench.targets import BESIDE_CUDA, ON_A_CPU, ON_A_GPU, Target
from bench.transformer import Attention

BRIEF = Schedule(rounds=2, seconds_per_turn=0)
UNTIMED = Schedule(rounds=0, seconds_per_turn=0)
TORCH = TorchContender()


def with_ratios(pattern, ratio_of):
    """Results for the matching groups, in which polyop has these speeds over PyTorch's."""
    return [
        GroupResult(
            group,
            {
                name: Measurement(
                    Work(1), {POLYOP: [1, 1], PYTORCH: [ratio_of(group.name, name)] * 2}
                )
                for name in group.cases
            },
        )
        for group in cases.select([pattern])
    ]


class Cases(unittest.TestCase):
    def test_networks_have_their_published_numbers_of_weights(self):
        # torchvision's totals, which also count batch norm and the classifier.
        for network, total in [
            (layers.resnet(18), 11_689_512),
            (layers.resnet(50), 25_557_032),
            (layers.mobilenet_v2(), 3_504_872),
        ]:
            own = sum(math.prod(it.filter_shape()) + 2 * it.out_channels for it in network)
            features = max(it.out_channels for it in network)
            self.assertEqual(own + 1000 * (features + 1), total)

    def test_filters_match_whole_words_in_any_order(self):
        names = [group.name for group in cases.select(["b1 resnet50 nhwc backward*"])]
        self.assertEqual(
            names, [f"conv backward-{way} nhwc resnet50 b1" for way in ("data", "filter")]
        )
        (group,) = cases.select(["16m relu", "nothing"])
        self.assertEqual(list(group.cases), ["relu forward", "relu backward"])

    def test_every_target_has_cases_with_its_peer(self):
        for target in (*ON_A_CPU, *ON_A_GPU, *BESIDE_CUDA):
            for pattern in target.groups:
                groups = [it for it in cases.GROUPS if cases.matches(it.name, [pattern])]
                self.assertTrue(groups and all(target.peer in it.peers for it in groups), target)


class Verdicts(unittest.TestCase):
    GEMM = Target("GEMM", ("gemm",), PYTORCH, 0.95, floor=0.6)

    def test_mean_and_floor(self):
        for usual, square, verdict in [
            (1, 0.6, "met"),
            (2, 0.59, "floor MISSED"),
            (0.9, 1, "MISSED"),
        ]:
            ratios = {"gemm square": square, "gemm other": usual}
            outcome = hold_against(self.GEMM, with_ratios("gemm", lambda g, _, r=ratios: r[g]))
            self.assertEqual(outcome.verdict, verdict)
            self.assertAlmostEqual(outcome.mean.median**11, square * usual**10)

    def test_a_floor_for_families_forgives_one_case(self):
        results = with_ratios("16M loss", lambda _, name: 0.1 if "mse_loss forward" in name else 2)
        target = Target("", ("16M loss",), PYTORCH, 1, floor=0.7)
        self.assertEqual(hold_against(target, results).verdict, "floor MISSED")
        lenient = replace(target, floor_is_for_families=True)
        self.assertEqual(hold_against(lenient, results).verdict, "met")

    def test_missing_cases_meet_no_target(self):
        partial = with_ratios("gemm square", lambda *_: 9)
        self.assertEqual(hold_against(self.GEMM, partial).verdict, "only 1 of 11 cases")
        failed = with_ratios("gemm", lambda *_: 9)
        failed[0].cases["1024x1024x1024 NN"] = Measurement(Work(1), failures={POLYOP: "wrong"})
        self.assertEqual(hold_against(self.GEMM, failed).verdict, "not measured")
        self.assertTrue(Results({}, [], failed).polyop_failed())

    def test_documents_name_the_losses(self):
        groups = with_ratios("gemm", lambda _, name: 0.5 if name == "4096x1x4096 NN" else 2)
        results = Results({"CPU": "some"}, ON_A_CPU, groups, [probes.Figure("start", "s", 1, [2])])
        markdown = documents.to_markdown(results, "./run bench")
        self.assertIn("| `gemm other 4096x1x4096 NN` | PyTorch | 0.50 |", markdown)
        self.assertIn("| start | 2.00 s | 1 | MISSED |", markdown)
        verdicts = [it["verdict"] for it in json.loads(documents.to_json(results))["targets"]]
        self.assertEqual(verdicts, ["floor MISSED", "met", "not measured"])

    def test_bars(self):
        drawn = [terminal.bar(ratio).strip() for ratio in (0.5, 1, 2, 99)]
        self.assertEqual(drawn, ["#######|", "|", "|#######", "|#############>"])


class Spoiler:
    """PyTorch, with the first element of its result changed."""

    def __init__(self, change):
        self.change = change

    def prepare(self, operation, inputs, work):
        prepared = TORCH.prepare(operation, inputs)
        (output,) = prepared.result()
        output[0, 0] += self.change
        return Prepared(prepared.run, lambda: [output])


class Measuring(unittest.TestCase):
    def test_a_wrong_result_is_not_timed(self):
        contenders = {"right": Spoiler(0), "wrong": Spoiler(0.01), "nan": Spoiler(math.nan)}
        case = measure(Gemm(8, 8, 8), TORCH, contenders, BRIEF)
        self.assertEqual(list(case.seconds), ["right"])
        self.assertEqual(list(case.failures), ["wrong", "nan"])

    def test_a_slow_case_gets_fewer_rounds_and_still_counts_in_the_mean(self):
        schedule = Schedule(rounds=5, seconds_per_turn=0, fewest_rounds=2, seconds_per_case=0)
        case = measure(Gemm(8, 8, 8), TORCH, {PYTORCH: TORCH}, schedule)
        self.assertEqual(len(case.seconds[PYTORCH]), 2)
        slow = Measurement(Work(1), {POLYOP: [1], PYTORCH: [4]})
        fast = Measurement(Work(1), {POLYOP: [1, 1, 1], PYTORCH: [1, 4, 16]})
        self.assertEqual(str(geometric_mean([slow, fast], PYTORCH)), "4.00 (2.00-8.00)")

    def test_a_gpus_schedule_and_yardstick(self):
        ours = PolyopContender(polyop.Device("vulkan"))
        relu = Forward(lambda draw: [draw.normal((64,))], torch.relu, polyop.relu_forward)
        for copier in (ours, TORCH):
            contenders = {POLYOP: ours, COPY: CopyYardstick(copier)}
            case = measure(relu, TORCH, contenders, replace(BRIEF, calls_per_wait=10))
            self.assertEqual((case.work, len(case.ratios(COPY))), (Work(512, "GB/s"), 2))

    def test_openmp_rests_and_is_left_as_it_was(self):
        runtime = host._llvm_openmp()
        usual = runtime and runtime.kmp_get_blocktime()
        torch.ones(1 << 20).exp()
        host.rest_openmp_threads()
        before = time.process_time()
        time.sleep(0.1)
        self.assertLess(time.process_time() - before, 0.01)
        self.assertEqual(runtime and runtime.kmp_get_blocktime(), usual)

    def test_peak_memory_counts_inputs_and_outputs(self):
        gemm = Gemm(64, 128, 1)
        peak = TORCH.peak_bytes(gemm, gemm.inputs(Draw(gemm.layout)))
        self.assertEqual(peak, 4 * (64 + 128 + 64 * 128))

    def test_models_agree(self):
        contenders = {POLYOP: PolyopContender(polyop.Device("vulkan"))}
        for model in (Lstm(3, 2, 8, False), Lstm(3, 2, 8, True), ResNetTraining(4, image_size=32)):
            model.is_model = False  # spares the two further runs that count memory
            self.assertEqual(measure(model, TORCH, contenders, UNTIMED).failures, {}, model)

    def test_half_cases_agree(self):
        contenders = {POLYOP: PolyopContender(polyop.Device("vulkan"))}
        layer = layers.ConvLayer(8, 16, 9, 3)
        operations = [Gemm(33, 20, 70), MatrixVector(1, 64, 512), Attention(1, 2, 32, 24, True)]
        operations += [Convolution(layer, 2, way, Layout.CHANNELS_LAST) for way in Direction]
        network = HalfNetwork(lambda: networks.VisionTransformer(32, depth=1, heads=2))
        for case in (*map(InHalf, operations), network):
            self.assertEqual(measure(case, TORCH, contenders, UNTIMED).failures, {}, case)

    def test_half_cases_are_left_out_on_a_cpu_with_the_reason(self):
        (group,) = cases.select(["half products"])
        lineup = Lineup("vulkan", [group])
        self.assertEqual(lineup.contenders(group), {})
        self.assertIn("for GPUs", lineup.setup["float16"])

    def test_ncnn_runs_on_vulkan_and_agrees(self):
        (group,) = cases.select(["vulkan b1 3x3/2"])
        lineup = Lineup("vulkan", [group])
        convolution = HostConvolution(layers.ConvLayer(8, 16, 9, 3, stride=2), 1)
        case = measure(convolution, TORCH, lineup.contenders(group), BRIEF)
        self.assertEqual(len(case.ratios(NCNN)), 2, (lineup.setup, case.failures))

    def test_onnx_models_agree_with_their_peers(self):
        for pattern, model, peer in [
            ("onnx minilm", MiniLm(1, 7), ONNX_RUNTIME),
            ("vulkan whole", PretrainedResNet18(image_size=32), NCNN),
        ]:
            (group,) = cases.select([pattern])
            lineup = Lineup("vulkan", [group])
            case = measure(model, lineup.judge(group), lineup.contenders(group), BRIEF)
            self.assertEqual(len(case.ratios(peer)), 2, (lineup.setup, case.failures))

    def test_a_model_that_cannot_be_fetched_is_reported_and_is_no_fault_of_polyop(self):
        (group,) = cases.select(["onnx minilm"])
        lineup = Lineup("vulkan", [group])
        with mock.patch.object(pretrained, "download", side_effect=OSError("no network")):
            case = measure(MiniLm(1, 7), lineup.judge(group), lineup.contenders(group), BRIEF)
        reason = "Xenova/all-MiniLM-L6-v2 cannot be had: no network"
        self.assertEqual(case.failures, {ONNX_RUNTIME: reason})

    def test_small_calls_are_timed_on_both_apis(self):
        figures = list(probes.small_call(polyop.devices()[0], rounds=1))
        self.assertEqual(len(figures), 4, figures)
        self.assertLessEqual({verdict_on(figure) for figure in figures}, {"met", "MISSED"})
