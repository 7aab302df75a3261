"use strict";

const story = JSON.parse(byId("data").textContent);
showSummary(story.window, story.profile.validation_accuracy, story.threshold, "the whole file");
byId("rolling").textContent = `over a rolling ${count(story.rolling_window)} rows`;
showHistory(story.history, story.window, story.threshold, { time: false });
showExplanation(story.explanation);
