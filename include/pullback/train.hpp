// Training and evaluating models.
#pragma once

#include "pullback/train/data.hpp"
#include "pullback/train/evaluation.hpp"
#include "pullback/train/fit.hpp"
#include "pullback/train/lora.hpp"
#include "pullback/train/loss.hpp"
#include "pullback/train/optimizer.hpp"
#include "pullback/train/process_group.hpp"
#include "pullback/train/schedule.hpp"
#include "pullback/train/table.hpp"
#include "pullback/train/tensorboard.hpp"
#include "pullback/train/trainer.hpp"
