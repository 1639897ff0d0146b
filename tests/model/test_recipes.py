import pytest

from ratecast_data.errors import RecipeError
from ratecast_model.config import PRESETS
from ratecast_model.recipe import load_recipe


def test_the_paper_recipe_has_the_values_of_table_2():
    recipe = load_recipe("paper")
    plan = recipe.fine_tuning
    assert recipe.model == PRESETS["paper"]
    assert (plan.learning_rate, plan.batch_size, plan.accumulation) == (3e-4, 4, 8)
    assert (plan.stage1_steps, plan.stage2_steps, plan.frozen_blocks) == (5000, 20000, 2)
    assert (plan.stance_weight, plan.dann_weight, recipe.model.keep_last) == (0.3, 1.0, 2000)


def test_a_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "wider.toml"
    path.write_text('base = "compact"\n[model]\nwidth = 96\n')
    recipe, base = load_recipe(str(path)), load_recipe("compact")
    assert (recipe.name, recipe.model.width) == ("wider", 96)
    assert (recipe.model.stride, recipe.fine_tuning) == (base.model.stride, base.fine_tuning)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("[fine_tuning]\nrnak = 4", "fine_tuning.rnak is not a setting"),
        ('[fine_tuning]\nmethod = "dora"', "fine_tuning.method must be one of"),
        ('[pretraining]\nsteps = "many"', "pretraining.steps must be of type int"),
        ("[pretraining]\nsteps = -1", "must not be negative"),
        ("[pretraining]\nbatch_size = 0", "pretraining.batch_size must be above zero"),
        ("[pretraining]\nwindow = 255", "multiple of model.stride"),
        ("[model]\nrotary_dims = 999", "rotary_dims"),
        ('cutoff = "soon"', "cutoff must be a date"),
        ("steps = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, lines, cause):
    path = tmp_path / "mine.toml"
    path.write_text(f'base = "compact"\n{lines}\n')
    with pytest.raises(RecipeError, match=cause):
        load_recipe(str(path))


def test_an_unknown_recipe_lists_the_known_ones():
    with pytest.raises(RecipeError, match="compact, paper, research"):
        load_recipe("compcat")
