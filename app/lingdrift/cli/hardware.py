"""The flags that say where and how the models run."""

from pathlib import Path

from pydantic import BaseModel, Field

from lingdrift.annotate.options import Precision, Runtime


class Hardware(BaseModel):
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.")
    precision: Precision = Field("auto", description="auto, bf16, fp16, fp32, int8; or reference: plain transformers.")
    threads: int | None = Field(None, ge=1, le=1024, description="Default: the cores that this process may use.")
    tagger_processes: int | None = Field(None, ge=0, le=256, description="Default: up to 8 with a GPU, else none.")
    encoder: str | None = Field(None, description="A Hugging Face name or folder. Default: the profile's, or RoBERTa.")
    sentence_encoder: str | None = Field(None, description="The same for novelty. Default: the profile's, or MiniLM.")
    tagger: Path | None = Field(None, description="A folder with spaCy's en_core_web_sm.")

    def runtime(self) -> Runtime:
        return Runtime(**dict(self))


class OfflineHardware(Hardware):
    cache: Path | None = Field(None, description="Keep annotations in this folder, so that a repeat run is quick.")
